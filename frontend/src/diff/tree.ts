export interface TreeRow {
  /** A folder's ends with a slash. */
  path: string
  name: string
  depth: number
  /** A file's position among the paths. */
  index?: number
}

type Folder = Map<string, Folder | number>

/** The rows of a file tree in the order of `paths`. A folder that holds only a folder shares its row. */
export function treeRows(paths: readonly string[], folded: readonly string[]): TreeRow[] {
  const root: Folder = new Map()
  paths.forEach((path, index) => {
    const names = path.split(/(?<=\/)/)
    const file = names.pop() ?? ''
    let folder = root
    for (const name of names) {
      if (!folder.has(name)) folder.set(name, new Map())
      folder = folder.get(name) as Folder
    }
    folder.set(file, index)
  })

  const rows: TreeRow[] = []
  function add(parent: string, name: string, node: Folder | number, depth: number) {
    const path = parent + name
    if (typeof node === 'number') return void rows.push({ path, name, depth, index: node })
    const [first] = node
    if (node.size === 1 && first?.[0].endsWith('/')) return add(parent, name + first[0], first[1], depth)
    rows.push({ path, name: name.slice(0, -1), depth })
    if (!folded.includes(path)) node.forEach((child, childName) => add(path, childName, child, depth + 1))
  }
  root.forEach((node, name) => add('', name, node, 0))
  return rows
}
