import { reasons } from './catalogue/reasons.js';
import { uses } from './catalogue/uses.js';
import { slowOnes, testScenarios } from './harness/suite.js';

testScenarios(slowOnes([...uses, ...reasons]));
