import type { Cloud } from '../clouds/cloud.js';
import type { Provider } from '../guard/settings.js';

type ServiceConvention = Provider['convention'];

/** Only this controller reads the switch in cloud.conf. */
export const whyDisabled = ({ name }: ServiceConvention, cloud: Cloud): string | undefined =>
  name === 'occm' ? cloud.whyDisabled?.() : undefined;

/**
 * With a controller's load balancers switched off, the Services are something else's. Like the controller, Mooring
 * goes by the switch as it was at its start: an edit of the Secret alone must not end every record.
 */
export const unlessDisabled = (convention: ServiceConvention, cloud: Cloud): ServiceConvention =>
  whyDisabled(convention, cloud) === undefined ? convention : { ...convention, handles: () => false };
