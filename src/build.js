// Bundles the program into dist/. Most of an unbundled start goes on finding and loading files that never run.
import { rmSync } from 'node:fs';
import { build } from 'esbuild';

const AWS_CLIENTS = ['ec2', 'elastic-load-balancing', 'elastic-load-balancing-v2', 'sts'].map(
  (api) => `@aws-sdk/client-${api}`,
);

/**
 * Mooring takes only the kubeconfig from the Kubernetes client. That file imports the generated API and a fetch
 * for two methods that Mooring never calls, and they would be a third of what each command loads.
 */
const withoutGeneratedClient = {
  name: 'without-generated-client',
  setup(bundler) {
    bundler.onResolve({ filter: /^(node-fetch|\.\/gen\/index\.js)$/ }, ({ importer }) =>
      /client-node[\\/]dist[\\/]config\.js$/.test(importer)
        ? { path: 'client', namespace: 'left-out' }
        : undefined,
    );
    bundler.onLoad({ filter: /^/, namespace: 'left-out' }, () => ({
      contents: `function leftOut() { throw new Error('the build leaves out the generated Kubernetes client'); }
        export { leftOut as Headers, leftOut as createConfiguration, leftOut as ServerConfiguration };`,
    }));
  },
};

/** Mooring speaks English, and zod's translations are half of its code. */
const withoutTranslations = {
  name: 'without-translations',
  setup(bundler) {
    bundler.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
await build({
  // The chart's test hook imports the last two by their paths.
  entryPoints: ['src/cli/main.ts', 'src/kube/connect.ts', 'src/support/names.ts'],
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // V8 gives each object made as `{ ...other, key }` a shape of its own, which triples its size.
  supported: { 'object-rest-spread': false },
  // V8 keeps each script's text in memory. Names stay, so that a stack trace can be read.
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: 'linked',
  external: ['google-auth-library'],
  // Only these builds can be cut down to the calls that Mooring makes. EC2's alone has several hundred.
  alias: Object.fromEntries(AWS_CLIENTS.map((name) => [name, `${name}/dist-es/index.js`])),

  plugins: [withoutGeneratedClient, withoutTranslations],
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  logLevel: 'warning',
});
