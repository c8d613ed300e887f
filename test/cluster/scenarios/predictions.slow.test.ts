import { predictions } from './catalogue/predictions.js';
import { testScenarios } from './harness/suite.js';

testScenarios(predictions);
