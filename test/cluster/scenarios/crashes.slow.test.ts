import { crashes } from './catalogue/crashes.js';
import { testScenarios } from './harness/suite.js';

testScenarios(crashes);
