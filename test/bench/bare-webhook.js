// The least that a webhook can be: it reads a review and allows it. As "patching", it also stamps a new Service.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';

const [directory, port, name] = process.argv.slice(2);
const tls = { cert: readFileSync(`${directory}/tls.crt`), key: readFileSync(`${directory}/tls.key`) };

/** As large as Mooring's stamps. */
const annotations = {
  'example.com/owner-cluster': '00000000-0000-0000-0000-000000000000',
  'example.com/created-by': 'admin',
  'example.com/fip-tag': 'example-svc-00000000000000000000',
};
const operations = [
  { op: 'add', path: '/metadata/annotations', value: annotations },
  { op: 'add', path: '/metadata/finalizers', value: ['example.com/wait-for-cloud-resources'] },
];
const stamps = { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(operations)).toString('base64') };

createServer({ ...tls, keepAliveTimeout: 120_000 }, (request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const { apiVersion, kind, request: review } = JSON.parse(Buffer.concat(chunks));
    const patch = name === 'patching' && review.operation === 'CREATE' && stamps;
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true, ...patch } }),
    );
  });
}).listen(Number(port), '127.0.0.1', () => console.log('listening'));
