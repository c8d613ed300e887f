/** Finds the objects of an installed Mooring. Anything else that happens to bear the name is refused. */
import { z } from 'zod';
import { isRefusal, type KubeApi } from '../kube/api.js';
import { attempt } from '../kube/connect.js';
import { SetupError } from '../support/errors.js';
import { GROUP } from '../support/names.js';

const NAME_LABEL = 'app.kubernetes.io/name';

const ContainerSchema = z.object({
  args: z.array(z.string()).default([]),
  env: z.array(z.object({ name: z.string(), value: z.string().optional() })).default([]),
  volumeMounts: z.array(z.object({ name: z.string(), mountPath: z.string() })).default([]),
});
const PodSchema = z.object({
  serviceAccountName: z.string().default('default'),
  containers: z.array(ContainerSchema),
  volumes: z
    .array(z.object({ name: z.string(), secret: z.object({ secretName: z.string() }).optional() }))
    .default([]),
});
const DeploymentSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    labels: z.record(z.string(), z.string()).default({}),
  }),
  spec: z.object({ replicas: z.number(), template: z.object({ spec: PodSchema }) }),
});
export type Deployment = z.infer<typeof DeploymentSchema>;

const WebhooksSchema = z.object({
  webhooks: z
    .array(
      z.object({
        name: z.string(),
        clientConfig: z.object({
          caBundle: z.string().optional(),
          service: z.object({ namespace: z.string() }).optional(),
        }),
      }),
    )
    .default([]),
});
export type WebhookConfiguration = z.infer<typeof WebhooksSchema> & { resource: string; path: string };

export const WEBHOOK_RESOURCES = ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'];

export interface Place {
  name: string;
  namespace: string;
}

export interface Install extends Place {
  deployment: Deployment | undefined;
  configurations: WebhookConfiguration[];
}

/** As under `kubectl exec`. Only the chart sets this variable. */
export const isInOwnPod = (): boolean => process.env.MOORING_IN_POD === 'true';

export const deploymentPath = ({ namespace, name }: Place): string =>
  `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;

interface Wanted {
  name: string;
  namespace?: string;
}

/** Looks in every namespace if it must, where anyone can make a Deployment of that name. */
export const findInstall = (api: KubeApi, wanted: Wanted): Promise<Install> =>
  locate(api, wanted, () => namespaceOfDeployment(api, wanted.name));

/**
 * For whoever acts on the Deployment's settings. Its namespace is the one given, the one that a cluster-wide
 * object names, or kube-system: a tenant can write to none of those.
 */
export const findTrustedInstall = (api: KubeApi, wanted: Wanted): Promise<Install> =>
  locate(api, wanted, () => Promise.resolve(undefined));

async function locate(
  api: KubeApi,
  { name, namespace: given }: Wanted,
  search: () => Promise<string | undefined>,
): Promise<Install> {
  const configurations = await readConfigurations(api, name);
  const served = configurations.flatMap(({ webhooks }) => webhooks)[0]?.clientConfig.service?.namespace;
  if (given !== undefined && served !== undefined && given !== served) {
    throw new SetupError(`${name} is installed in namespace ${served}, not ${given}; pass -n ${served}`);
  }
  const namespace =
    given ?? served ?? (await namespaceOfBinding(api, name)) ?? (await search()) ?? 'kube-system';
  const deployment = DeploymentSchema.optional().parse(
    await attempt("read Mooring's Deployment", api.get(deploymentPath({ namespace, name }))),
  );
  if (deployment && deployment.metadata.labels[NAME_LABEL] !== 'mooring') {
    throw new SetupError(
      `Deployment ${namespace}/${name} lacks the label ${NAME_LABEL}=mooring, so it is not Mooring; check --name`,
    );
  }
  return { name, namespace, deployment, configurations };
}

async function readConfigurations(api: KubeApi, name: string): Promise<WebhookConfiguration[]> {
  const configurations: WebhookConfiguration[] = [];
  for (const resource of WEBHOOK_RESOURCES) {
    const path = `/apis/admissionregistration.k8s.io/v1/${resource}/${name}`;
    const stored = WebhooksSchema.optional().parse(await attempt(`read ${resource}/${name}`, api.get(path)));
    if (stored?.webhooks.some((webhook) => !webhook.name.endsWith(`.${GROUP}`))) {
      throw new SetupError(`${resource}/${name} is not Mooring's; check --name`);
    }
    if (stored) configurations.push({ ...stored, resource, path });
  }
  return configurations;
}

const BindingSchema = z.object({
  metadata: z.object({ labels: z.record(z.string(), z.string()).default({}) }),
  subjects: z.array(z.object({ namespace: z.string().optional() })).default([]),
});

/** Where the chart's ServiceAccount is. An install with no webhook has no other cluster-wide sign of it. */
async function namespaceOfBinding(api: KubeApi, name: string): Promise<string | undefined> {
  const path = `/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/${name}`;
  const reading = api.get(path).catch((error: unknown) => {
    if (!isRefusal(error, 403)) throw error;
  });
  const binding = BindingSchema.optional().parse(await attempt(`read clusterrolebindings/${name}`, reading));
  return binding?.metadata.labels[NAME_LABEL] === 'mooring' ? binding.subjects[0]?.namespace : undefined;
}

async function namespaceOfDeployment(api: KubeApi, name: string): Promise<string | undefined> {
  const query = { fieldSelector: `metadata.name=${name}`, labelSelector: `${NAME_LABEL}=mooring` };
  const listing = api.list('/apis/apps/v1/deployments', query).catch((error: unknown) => {
    if (isRefusal(error, 403)) return { items: [] };
    throw error;
  });
  const { items } = z
    .object({ items: z.array(DeploymentSchema) })
    .parse(await attempt("look for Mooring's Deployment", listing));
  const namespaces = items.map(({ metadata }) => metadata.namespace);
  if (namespaces.length > 1) {
    throw new SetupError(`${name} is installed in ${namespaces.join(' and ')}; choose one with -n`);
  }
  return namespaces[0];
}
