import { drains, sweeps } from './catalogue/commands.js';
import { clusters, forgeries } from './catalogue/neighbours.js';
import { testOnAws } from './harness/suite.js';

testOnAws([...forgeries, ...clusters, ...drains, ...sweeps]);
