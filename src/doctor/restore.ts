import { fullName } from '../kube/service.js';
import { inheritanceAdvice, inheritanceCause, predecessorsIn } from '../record/inheritance.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { warning, type Check } from '../support/check.js';
import { listed } from '../support/text.js';

/** Shown only when there is something to say. */
export const checkRestore = (records: readonly LoadBalancerRecord[]): Check[] =>
  predecessorsIn(records).map((predecessor) => {
    const services = listed(predecessor.records.map(({ spec }) => fullName(spec.service)));
    return warning(
      'restore',
      `Mooring will not clean up after ${services}: the cloud resources are tagged by ${inheritanceCause(predecessor)}`,
      inheritanceAdvice(predecessor),
    );
  });
