import { neighbours } from './catalogue/neighbours.js';
import { testScenarios } from './harness/suite.js';

testScenarios(neighbours);
