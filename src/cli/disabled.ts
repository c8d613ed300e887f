import type { Cloud } from '../clouds/cloud.js';
import type { Provider } from '../guard/settings.js';

type Convention = Provider['convention'];

/** Only this controller reads the switch in cloud.conf. */
export const whyDisabled = ({ name }: Convention, cloud: Cloud): string | undefined =>
  name === 'occm' ? cloud.whyDisabled?.() : undefined;

/** While a controller's load balancers are switched off, the Services are something else's. */
export const unlessDisabled = (convention: Convention, cloud: Cloud): Convention => ({
  ...convention,
  handles: (service) => whyDisabled(convention, cloud) === undefined && convention.handles(service),
});
