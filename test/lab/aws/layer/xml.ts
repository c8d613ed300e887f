const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

const unescape = (text: string) => text.replace(/&(\w+);/g, (whole, name) => ENTITIES[name] ?? whole);
const escape = (text: string) =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** An array becomes a list of `member`s, or of `item`s under one of EC2's lower-case names. */
export type Content = string | number | boolean | undefined | Content[] | { [name: string]: Content };

/** As much of XML as AWS's query APIs use: an element has either text or children. */
export class Xml {
  children: Xml[] = [];
  value = '';

  constructor(
    readonly name: string,
    private readonly attributes = '',
  ) {}

  static parse(source: string): Xml {
    const open = [new Xml('')];
    for (const [, closes, name, attributes, isEmpty, text] of source.matchAll(
      /<(\/?)(\w+)([^>]*?)(\/?)>([^<]*)/g,
    )) {
      if (closes) {
        open.pop();
        continue;
      }
      const element = new Xml(name, attributes);
      open.at(-1)!.children.push(element);
      if (isEmpty) continue;
      element.value = unescape(text);
      open.push(element);
    }
    return open[0].children[0];
  }

  static of(name: string, content: Content): Xml {
    const element = new Xml(name);
    if (Array.isArray(content))
      element.children = content.map((each) => Xml.of(/^[a-z]/.test(name) ? 'item' : 'member', each));
    else if (typeof content === 'object') element.set(content);
    else element.value = String(content);
    return element;
  }

  child(name: string): Xml | undefined {
    return this.children.find((each) => each.name === name);
  }

  /** The first element of that name, at any depth. */
  find(name: string): Xml | undefined {
    return this.child(name) ?? this.children.map((each) => each.find(name)).find(Boolean);
  }

  /** Empty if there is no such child. */
  text(name: string): string {
    return this.child(name)?.value ?? '';
  }

  list(name: string): Xml[] {
    return this.find(name)?.children ?? [];
  }

  texts(name: string): string[] {
    return this.list(name).map(({ value }) => value);
  }

  /** Replaces the children of these names. Undefined removes one. */
  set(fields: Record<string, Content>): this {
    this.children = this.children.filter(({ name }) => !(name in fields));
    for (const [name, content] of Object.entries(fields))
      if (content !== undefined) this.children.push(Xml.of(name, content));
    return this;
  }

  toString(): string {
    const inside = this.children.length > 0 ? this.children.join('') : escape(this.value);
    return `<${this.name}${this.attributes}>${inside}</${this.name}>`;
  }
}
