/** A load balancer's address can be a host name. Two labels are too few, since `web.shop` is a mistyped Service. */
export const isHostname = (address = ''): boolean => /^(?:[a-z0-9-]{1,63}\.){2,}[a-z]{2,63}$/.test(address);
