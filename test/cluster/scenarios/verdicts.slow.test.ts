import { faults } from './catalogue/faults.js';
import { survivors } from './catalogue/survivors.js';
import { slowOnes, testScenarios } from './harness/suite.js';

testScenarios(slowOnes([...survivors, ...faults]));
