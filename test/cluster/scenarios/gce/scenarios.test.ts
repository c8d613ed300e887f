import { gce } from '../catalogue/gce.js';
import { quickOnes } from '../harness/suite.js';
import { testInstalled } from './installed-suite.js';

testInstalled(quickOnes(gce));
