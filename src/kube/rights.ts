/** One permission, as a SubjectAccessReview asks for it. */
export interface Right {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

export const rightsTo = (verbs: string, object: Omit<Right, 'verb'>): Right[] =>
  verbs.split(' ').map((verb) => ({ verb, ...object }));
