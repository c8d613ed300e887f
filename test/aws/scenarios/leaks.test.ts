import { ofCloudProvider, ofLoadBalancerController } from './catalogue/leaks.js';
import { testOnAws } from './harness/suite.js';

testOnAws([...ofCloudProvider, ...ofLoadBalancerController]);
