import { leaks } from './catalogue/leaks.js';
import { legacy } from './catalogue/legacy.js';
import { measuredLeaks } from './catalogue/measured-leaks.js';
import { reports } from './catalogue/reports.js';
import { quickOnes, testScenarios } from './harness/suite.js';

testScenarios(quickOnes([...measuredLeaks, ...reports, ...leaks, ...legacy]));
