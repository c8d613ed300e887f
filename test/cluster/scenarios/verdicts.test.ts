import { faults } from './catalogue/faults.js';
import { survivors } from './catalogue/survivors.js';
import { takeovers } from './catalogue/takeovers.js';
import { verdicts } from './catalogue/verdicts.js';
import { quickOnes, testScenarios } from './harness/suite.js';

testScenarios(quickOnes([...verdicts, ...survivors, ...takeovers, ...faults]));
