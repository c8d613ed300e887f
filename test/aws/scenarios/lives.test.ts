import { endings, troubles } from './catalogue/lives.js';
import { testOnAws } from './harness/suite.js';

testOnAws([...endings, ...troubles]);
