/** Before an install, reads the cloud controller's own workload for what Mooring's values must be. */
import { basename, dirname } from 'node:path';
import { z } from 'zod';
import type { MountedSecret } from '../admin/mounted-secret.js';
import { readSecret } from '../admin/secrets.js';
import type { ControllerSigns } from '../clouds/provider.js';
import type { KubeApi } from '../kube/api.js';
import { listAll } from '../kube/cache.js';
import { ok, skipped, type Check } from '../support/check.js';

const NAME = 'helm values';

const Strings = z.array(z.string()).default([]);
const ContainerSchema = z.object({
  image: z.string().default(''),
  command: Strings,
  args: Strings,
  env: z.array(z.object({ name: z.string(), value: z.string().optional() })).default([]),
  volumeMounts: z
    .array(z.object({ name: z.string(), mountPath: z.string(), subPath: z.string().optional() }))
    .default([]),
});
const SecretVolume = z.object({
  secretName: z.string(),
  items: z.array(z.object({ key: z.string(), path: z.string() })).default([]),
});
const WorkloadSchema = z
  .object({
    metadata: z.object({ name: z.string(), namespace: z.string() }),
    spec: z.object({
      replicas: z.number().optional(),
      template: z.object({
        spec: z.object({
          containers: z.array(ContainerSchema),
          volumes: z.array(z.object({ name: z.string(), secret: SecretVolume.optional() })).default([]),
        }),
      }),
    }),
  })
  .transform(({ metadata, spec }) => ({ ...metadata, ...spec.template.spec, isOff: spec.replicas === 0 }));
type Workload = z.infer<typeof WorkloadSchema>;
type Container = z.infer<typeof ContainerSchema>;

export interface Controller {
  check: Check;
  clusterName?: string;
  /** Its credentials, and the path of their file once the Secret is mounted whole. */
  login?: { secret: MountedSecret; path: string };
}

export async function findController(api: KubeApi, signs: ControllerSigns): Promise<Controller> {
  const found: { workload: Workload; container: Container }[] = [];
  for (const namespace of signs.namespaces) {
    for (const kind of ['daemonsets', 'deployments']) {
      const { items } = await listAll(api, `/apis/apps/v1/namespaces/${namespace}/${kind}`, WorkloadSchema);
      for (const workload of items) {
        const container = workload.containers.find((each) =>
          `${each.image} ${commandLine(each)}`.includes(signs.program),
        );
        if (container && !workload.isOff) found.push({ workload, container });
      }
    }
  }
  const [first, second] = found;
  // With hosted control planes, the only controller in sight can be a guest cluster's.
  if (first && !second && hasKubeconfig(first.container)) {
    const { namespace, name } = first.workload;
    const doubt = `${namespace}/${name} has a kubeconfig of its own, so it may serve another cluster`;
    return {
      check: skipped(
        NAME,
        `${doubt}; take its --cluster-name and its Secret only if that kubeconfig is for this one`,
      ),
    };
  }
  if (!first || second) {
    const why = second
      ? `several workloads run ${signs.program}`
      : `${signs.program} does not run where it can be seen`;
    return { check: skipped(NAME, `${why}; docs/distributions.md has each distribution's`) };
  }

  const { workload, container } = first;
  const { namespace } = workload;
  // The default is the name of many other clusters, so it counts only where the flag is sure to be absent.
  const byDefault = showsAllFlags(container) ? signs.defaultClusterName : undefined;
  const clusterName = flagOf(container, 'cluster-name', byDefault);
  const file = secretBehind(flagOf(container, 'cloud-config') ?? '', container, workload);
  const files = file && (await readSecret(api, namespace, file.secret).catch(() => undefined));
  const text = file && files?.[file.key];
  // Such a cloud.conf only points at a clouds.yaml, which is in another Secret unless it is in this one.
  const isWhole =
    file && (!text || !/^\s*use-clouds\s*=\s*"?true/im.test(text) || files['clouds.yaml'] !== undefined);
  const values = [
    `--set-string clusterName=${clusterName ?? 'NAME'}`,
    ...(isWhole ? [`--set existingSecret=${file.secret}`, `--set cloudConfig=${file.path}`] : []),
  ];
  const line = `helm install mooring charts/mooring -n ${namespace} ${values.join(' ')}`;
  const isEnough = isWhole && !namesFileOutside(dirname(file.path), text ?? '');
  const rest = isEnough ? '' : ', and the values file from docs/distributions.md';
  const gap = clusterName === undefined ? '; NAME is its --cluster-name, which cannot be read from here' : '';
  const check = ok(NAME, `going by ${namespace}/${workload.name}: ${line}${rest}${gap}`);
  if (!isWhole || !files || text === undefined) return { check, clusterName };
  const secret = { origin: `Secret ${namespace}/${file.secret}`, mountPath: dirname(file.path), files };
  return { check, clusterName, login: { secret, path: file.path } };
}

/** With each `$(VARIABLE)` filled in, as the kubelet does. */
const commandLine = ({ command, args, env }: Container): string =>
  [...command, ...args]
    .join(' ')
    .replace(
      /\$\((\w+)\)/g,
      (whole, name: string) => env.findLast((each) => each.name === name)?.value ?? whole,
    );

/** Without either flag, a controller serves the cluster that it runs in. The flags for authentication do not count. */
const hasKubeconfig = (container: Container): boolean =>
  /(?:^|[\s"'])--(?:kubeconfig|master)(?:=|\s+)(?!""|''|-)\S/.test(commandLine(container));

/** A script can add flags, and so can a variable whose value is not in the workload. */
function showsAllFlags(container: Container): boolean {
  const line = commandLine(container);
  return /--cloud[-_](?:config|provider)[= ]/.test(line) && !/(?:^|\s)"?\$/.test(line);
}

/** The chart mounts the Secret in one folder, so a file elsewhere takes more values. */
const namesFileOutside = (folder: string, config: string): boolean =>
  [...config.matchAll(/^\s*(?:ca|cert|key|clouds)-file\s*=\s*"?(\/[^\s"]+)/gim)].some(
    ([, path = '']) => dirname(path) !== folder,
  );

/** The value goes into a command that a person will paste, so anything but a plain word counts as unknown. */
function flagOf(container: Container, name: string, fallback?: string): string | undefined {
  // A Kubernetes program takes "_" for "-" in a flag's name.
  const pattern = new RegExp(`--${name.replaceAll('-', '[-_]')}[= ](\\S*)`, 'g');
  const given = [...commandLine(container).matchAll(pattern)].at(-1)?.[1];
  return given === undefined ? fallback : /^[\w./-]+$/.exec(given)?.[0];
}

function secretBehind(
  path: string,
  { volumeMounts }: Container,
  { volumes }: Workload,
): { secret: string; key: string; path: string } | undefined {
  const mount = volumeMounts.find(({ mountPath }) =>
    [path, dirname(path)].includes(mountPath.replace(/\/$/, '')),
  );
  const secret = volumes.find(({ name }) => name === mount?.name)?.secret;
  if (!mount || !secret) return undefined;
  const name = mount.subPath ?? basename(path);
  const key = secret.items.find((item) => item.path === name)?.key ?? name;
  return /^[\w.-]+$/.test(key)
    ? { secret: secret.secretName, key, path: `${dirname(path)}/${key}` }
    : undefined;
}
