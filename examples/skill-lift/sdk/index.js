/** An amount of money, in whole cents. */
export class Money {
  constructor(cents) {
    if (!Number.isInteger(cents)) throw new TypeError('Money takes whole cents.')
    this.cents = cents
  }

  static parse(text) {
    const [whole, fraction = ''] = text.split('.')
    return new Money(Number(whole + fraction.padEnd(2, '0')))
  }

  plus(other) {
    return new Money(this.cents + other.cents)
  }

  /** A share, in hundredths of a percent. */
  rate(basisPoints) {
    return new Money(Math.round((this.cents * basisPoints) / 10_000))
  }

  divide(count) {
    return new Money(Math.floor(this.cents / count))
  }

  /** Parts that add up to the whole. */
  spread(count) {
    const { cents } = this.divide(count)
    return Array.from({ length: count }, (_, at) => new Money(cents + (at < this.cents % count ? 1 : 0)))
  }

  toString() {
    return (this.cents / 100).toFixed(2)
  }
}
