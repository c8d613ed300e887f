import { z } from 'zod';
import { interpreterOf, type ServiceConvention } from '../conventions/convention.js';
import { ServiceSchema } from '../kube/service.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { FIELD_MANAGER } from '../support/names.js';
import type { Policy } from '../kube/policy.js';

const COMMON = {
  uid: z.string().min(1),
  kind: z.object({ group: z.literal(''), version: z.literal('v1'), kind: z.literal('Service') }),
  namespace: z.string(),
  subResource: z.enum(['', 'status']).optional(),
  userInfo: z.object({ username: z.string().default('') }),
  options: z.object({ fieldManager: z.string().optional() }).nullish(),
};

const RequestSchema = z.discriminatedUnion('operation', [
  z.object({ ...COMMON, operation: z.literal('CREATE'), object: ServiceSchema }),
  z.object({ ...COMMON, operation: z.literal('UPDATE'), object: ServiceSchema, oldObject: ServiceSchema }),
  z.object({ ...COMMON, operation: z.literal('DELETE'), oldObject: ServiceSchema }),
]);
export type Request = z.infer<typeof RequestSchema>;

export const ReviewSchema = z.object({
  apiVersion: z.literal('admission.k8s.io/v1'),
  kind: z.literal('AdmissionReview'),
  request: RequestSchema,
});

export interface PatchOperation {
  op: 'add' | 'remove';
  path: string;
  value?: unknown;
}

/** An empty answer allows the request as it is. */
export interface Answer {
  refusal?: string;
  patch?: PatchOperation[];
  warnings?: string[];
}

export interface AdmissionContext extends Policy {
  /** The user that Mooring itself runs as. */
  username: string;
  newServiceTag(): string;
  /** Undefined if it cannot be had at once: a deletion never waits or fails for the sake of a warning. */
  readRecord(uid: string): Promise<LoadBalancerRecord | undefined>;
  conventions: readonly ServiceConvention[];
}

export function interpreted(request: Request, { conventions }: AdmissionContext): Request {
  const interpret = interpreterOf(conventions);
  return {
    ...request,
    ...('object' in request && { object: interpret(request.object) }),
    ...('oldObject' in request && { oldObject: interpret(request.oldObject) }),
  };
}

/** The field manager tells Mooring from a person who shares its kubeconfig. The username is what authorises. */
export const isFromMooring = ({ userInfo, options }: Request, { username }: AdmissionContext): boolean =>
  userInfo.username === username && options?.fieldManager === FIELD_MANAGER;
