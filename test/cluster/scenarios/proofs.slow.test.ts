import { freshness } from './catalogue/freshness.js';
import { proofs } from './catalogue/proofs.js';
import { slowOnes, testScenarios } from './harness/suite.js';

testScenarios(slowOnes([...proofs, ...freshness]));
