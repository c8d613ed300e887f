import { leaks } from './catalogue/leaks.js';
import { legacy } from './catalogue/legacy.js';
import { slowOnes, testScenarios } from './harness/suite.js';

testScenarios(slowOnes([...leaks, ...legacy]));
