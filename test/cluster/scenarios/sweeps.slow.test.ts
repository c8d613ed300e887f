import { sweeps } from './catalogue/sweeps.js';
import { testScenarios } from './harness/suite.js';

testScenarios(sweeps);
