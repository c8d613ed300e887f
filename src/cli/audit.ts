import { readOwnUsername, type Connection } from '../kube/connect.js';
import { Audit, type AuditOptions } from '../record/audit.js';
import { HistoryWriter } from '../record/history-writer.js';
import { systemClock as clock } from '../support/clock.js';
import { createLogger } from '../telemetry/log.js';
import { aboveProgress } from './progress.js';
import { remark } from './terminal.js';

/**
 * Runs a command that may delete. Its audit lines go to standard error, whatever the output format, and its
 * history to `cluster`, which is the cluster whose resources they are. A cluster that is gone has none.
 */
export async function withAudit<Result>(
  by: AuditOptions['by'],
  cluster: Pick<Connection, 'api'> | undefined,
  work: (audit: Audit) => Promise<Result>,
): Promise<Result> {
  const log = createLogger('info', { write: (line) => aboveProgress(() => remark(line)) });
  let failure = '';
  const history =
    cluster && new HistoryWriter({ api: cluster.api, clock, onFailure: (why) => (failure = why) });
  const user = cluster && (await readOwnUsername(cluster.api).catch(() => 'an unknown user'));
  try {
    return await work(new Audit({ by, user, log, clock, history }));
  } finally {
    await history?.close();
    const lost = history ? history.unwritten + history.dropped : 0;
    if (lost > 0) {
      remark(`Warning: the history lacks ${lost} of these deletions, so keep the audit lines: ${failure}.`);
    }
  }
}
