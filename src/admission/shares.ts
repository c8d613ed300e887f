interface Holding {
  size: number;
  drop(): void;
}

/**
 * Bounds what all clients hold together. Over the bound, the client that holds most loses its oldest holding.
 * A newcomer is never turned away, so a client that hoards cannot starve one that is quick.
 */
export class Shares {
  private readonly clients = new Map<string, { size: number; holdings: Set<Holding> }>();
  private size = 0;

  constructor(private readonly most: number) {}

  /** Gives the function that ends the holding. It may be called after a drop too. */
  take(client: string, holding: Holding): () => void {
    while (this.size > 0 && this.size + holding.size > this.most) this.dropOne();
    const share = this.clients.get(client) ?? { size: 0, holdings: new Set() };
    this.clients.set(client, share);
    share.holdings.add(holding);
    share.size += holding.size;
    this.size += holding.size;
    return () => this.release(client, holding);
  }

  private release(client: string, holding: Holding): void {
    const share = this.clients.get(client);
    if (!share?.holdings.delete(holding)) return;
    share.size -= holding.size;
    this.size -= holding.size;
    if (share.holdings.size === 0) this.clients.delete(client);
  }

  private dropOne(): void {
    const [client, { holdings }] = [...this.clients].reduce((a, b) => (b[1].size > a[1].size ? b : a));
    const [oldest] = holdings;
    if (!oldest) return;
    this.release(client, oldest);
    oldest.drop();
  }
}
