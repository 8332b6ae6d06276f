// Grouping and filtering of lists.

/**
 * A map from each key that `keysOf` gives to the items that gave it.
 * @template T
 * @template {string | number} K
 * @param {T[]} items
 * @param {(item: T) => K | K[]} keysOf
 */
export function grouped(items, keysOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    for (const key of new Set(/** @type {K[]} */ ([keysOf(item)].flat()))) {
      if (key != null) groups.get(key)?.push(item) ?? groups.set(key, [item]);
    }
  }
  return groups;
}

/**
 * A function from a key to its items. They are grouped when it is first called.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string | string[]} keysOf
 */
export function lookUp(items, keysOf) {
  /** @type {Map<string, T[]>} */
  let groups;
  return (/** @type {string} */ key) => {
    groups ??= grouped(items, keysOf);
    return groups.get(key) ?? [];
  };
}

/**
 * @template T
 * @param {Iterable<T>} items
 */
export function distinct(items) {
  return [...new Set(items)].filter((item) => item != null);
}

/**
 * @template T
 * @param {T[]} items
 * @param {string} typed
 * @param {(item: T) => string} textOf
 */
export function matching(items, typed, textOf) {
  const words = (typed ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return words.length
    ? items.filter((item) => words.every((word) => textOf(item).toLowerCase().includes(word)))
    : items;
}

/**
 * @template {{ id: string }} T
 * @param {T[]} items
 */
export function byId(items) {
  return new Map(items.map((item) => [item.id, item]));
}
