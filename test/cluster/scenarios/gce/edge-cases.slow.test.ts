import { gceEdgeCases } from './catalogue.js';
import { testOnGce } from './suite.js';

testOnGce(gceEdgeCases);
