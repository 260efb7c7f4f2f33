const SECRET_NAME =
  /(^|[_-])((api)?key|token|secret|passw(or)?d|pass(phrase)?|credentials?|pat|authorization|cookie)$|password$/i

export function looksSecret(name: string): boolean {
  return SECRET_NAME.test(name)
}
