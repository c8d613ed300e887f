import { drains } from './catalogue/drains.js';
import { testScenarios } from './harness/suite.js';

testScenarios(drains);
