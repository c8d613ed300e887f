import * as survivors from './catalogue/survivors.js';
import { testOnAws } from './harness/suite.js';

testOnAws(Object.values(survivors).flat());
