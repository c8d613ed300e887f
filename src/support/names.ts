/** The names that users and other programs see. They are stored in clusters and clouds, so they never change. */

export const GROUP = 'mooring.internal';
export const FIELD_MANAGER = 'mooring';

export const FINALIZER = `${GROUP}/wait-for-cloud-resources`;
export const CONDITION = `${GROUP}/CloudResourcesDeleted`;

export const OWNER_CLUSTER = `${GROUP}/owner-cluster`;
export const CREATED_BY = `${GROUP}/created-by`;
export const FIP_TAG = `${GROUP}/fip-tag`;
export const STAMPS = [OWNER_CLUSTER, CREATED_BY, FIP_TAG] as const;

export const SKIP_WAIT = `${GROUP}/skip-wait`;

/** On the guard's Lease, so that a drain learns the mode of a guard that has no Deployment. */
export const MODE_LABEL = `${GROUP}/mode`;
