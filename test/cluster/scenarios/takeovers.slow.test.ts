import { nodes } from './catalogue/nodes.js';
import { takeovers } from './catalogue/takeovers.js';
import { slowOnes, testScenarios } from './harness/suite.js';

testScenarios(slowOnes([...takeovers, ...nodes]));
