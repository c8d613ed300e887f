import { deadClusters } from './catalogue/dead-clusters.js';
import { testScenarios } from './harness/suite.js';

testScenarios(deadClusters);
