/** Proof is of a state. These are the ways in which a resource shows that someone has changed it since. */
import { fullName, uidName } from '../kube/service.js';
import { escaped } from '../support/text.js';
import { recordedIn, type Recorded, type Subject } from './references.js';
import { isWishTag, portTag, TAKEN_TAG, wishTag } from './tags.js';
import type { Part } from './unit.js';

export interface History {
  subject?: Subject;
  clusterNames: readonly string[];
  /** The controller rewrites descriptions by itself, so its convention checks them. */
  rewritesDescriptions?: boolean;
}

/** How a record's note of a takeover begins. */
export const TAKEN_OVER = 'another cluster has it: ';
export const TAGGED = `it was renamed or moved, and is tagged ${TAKEN_TAG}`;

/** How the part itself has been renamed or moved, if it has. */
export function takenOf(part: Part, isHead: boolean, history: History): string | undefined {
  const { resource, role } = part;
  const recorded = recordedIn(history.subject, resource);
  const proven = recorded?.proof ? recorded : undefined;
  const isLoose = role === 'address' && isHead && resource.parent === undefined;
  // Only a record that saw the resource before the change knows whether it was undone. Anyone else goes by the tag.
  const isTagged = (!proven || proven.taken === TAGGED) && resource.tags?.includes(TAKEN_TAG);
  return (
    part.taken ??
    resource.otherUse ??
    movedTo(part, proven) ??
    (proven && (renamed(part, proven, history) ?? markedAnew(part, history))) ??
    // An address that was taken stays so when it is detached again.
    (isLoose && recorded?.taken !== TAGGED ? recorded?.taken : undefined) ??
    (isTagged ? TAGGED : undefined)
  );
}

/** An address stays the Service's on a port of the user's own, for as long as it is the port where it was proven. */
function movedTo({ resource, attachedTo }: Part, proven: Recorded | undefined): string | undefined {
  if (!attachedTo) return undefined;
  const { port, isBound } = attachedTo;
  const wasProvenThere = (proven?.parent === port && !proven.taken) || resource.tags?.includes(portTag(port));
  return wasProvenThere && !isBound ? undefined : `it is attached to port ${port}`;
}

function renamed(part: Part, proven: Recorded, history: History): string | undefined {
  const { resource, nameUnder, mark, brought } = part;
  const sameNames = [resource.name, ...(nameUnder ? history.clusterNames.map(nameUnder) : [])];
  if (!sameNames.map(escaped).includes(escaped(proven.name ?? ''))) return 'it has a new name';
  if (!history.rewritesDescriptions && escaped(resource.description) !== escaped(proven.description ?? '')) {
    return 'it has a new description';
  }
  return brought && !mark ? "it no longer bears the controller's marks" : undefined;
}

/** Where a name cannot change, people hand a resource to another Service by its marks, often before they create that one. */
function markedAnew({ mark, isNamedAfter }: Part, { subject }: History): string | undefined {
  if (!subject || mark?.service === undefined || mark.service === fullName(subject)) return undefined;
  const isNamedForGood = isNamedAfter !== undefined || mark.uidName === uidName(subject);
  return isNamedForGood ? `it is now marked for Service ${mark.service}` : undefined;
}

/** The subject's own wish is read from the subject, so that it can be withdrawn. A new record knows only the tag. */
export function tagsOf({ resource }: Part, subject: Subject | undefined): readonly string[] {
  const { tags = [] } = resource;
  if (!subject || !tags.some(isWishTag)) return tags;
  const { reason = 'KeepTag', verdict } = recordedIn(subject, resource) ?? {};
  const knowsWish = subject.isServed || (reason !== 'KeepTag' && verdict !== 'unknown');
  return knowsWish ? tags.filter((tag) => tag !== wishTag(subject.tag)) : tags;
}
