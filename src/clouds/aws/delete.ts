import { listed } from '../../support/text.js';
import { ALREADY_GONE, type Deletion, type Resource } from '../cloud.js';
import { failed, unlessWithdrawn } from '../transport.js';
import type { Account } from './account.js';
import { COLLECTIONS } from './api.js';
import { CLASSIC, isAws, RULE } from './kinds.js';
import { callFailed, Refusal, type Call } from './wire.js';

/** Something holds the resource. Mooring never deletes that, and waits. */
const HELD = ['DependencyViolation', 'ResourceInUse', 'OperationNotPermitted'];

/** A delete succeeds on what is absent, so `requested` proves nothing. `moment` is that of the look behind it. */
export async function deleteResource(
  account: Account,
  moment: number,
  resource: Resource,
  isStillJustified?: () => boolean,
): Promise<Deletion> {
  const { kind, id, name, project } = resource;
  const call: Call = { failure: `AWS: cannot delete ${kind} ${name}`, method: 'DELETE', isStillJustified };
  if (!isAws(resource) || project !== account.login.project) throw failed(call, 'it is in another account');
  const collection = COLLECTIONS[resource.kind];
  if (!collection.delete) throw failed(call, 'Mooring never deletes one');
  // This delete goes by name and takes no precondition. The read narrows the race, and is not a lock.
  if (kind === CLASSIC && !(await account.row(CLASSIC, id))) return ALREADY_GONE;

  return unlessWithdrawn(
    collection.delete(account.login, resource, call).then(
      (): Deletion => ({ outcome: 'requested' }),
      async (error: unknown): Promise<Deletion> => {
        const failure = callFailed(call, error);
        if (!(failure instanceof Refusal)) throw failure;
        if (failure.code === collection.notFound) return ALREADY_GONE;
        if (!HELD.includes(failure.code)) throw failure;
        const rules = failure.code === 'DependencyViolation' ? await rulesNaming(id, account, moment) : '';
        return {
          outcome: 'later',
          why: rules ? `${id} is held by ${rules}` : `${failure.code}: ${failure.words}`,
        };
      },
    ),
  );
}

/** AWS says only that the group has a dependent object. */
async function rulesNaming(group: string, account: Account, moment: number): Promise<string> {
  const rules = (await account.rows(RULE, moment)).filter(
    ({ uses, parent }) => uses?.includes(group) && parent !== group,
  );
  return listed(
    rules.map(({ id, name }) => `${RULE} ${id} (${name})`),
    3,
  );
}
