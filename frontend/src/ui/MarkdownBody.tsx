import type { Nodes } from 'hast'
import { t } from 'i18next'
import { memo, type ReactNode } from 'react'
import ReactMarkdown, { type Components } from 'react-markdown'
import remarkGfm from 'remark-gfm'
import { reveal } from '@/lib/invisible'

// Runs on the parsed tree, where `&#x202E;` has become the character.
function revealHidden(node: Nodes) {
  if ('value' in node) node.value = reveal(node.value)
  if ('children' in node) node.children.forEach(revealHidden)
}

/** Any other address could reach a route of the workbench, or a program. */
function WebLink({ to, children }: { to?: string; children: ReactNode }) {
  if (!to || !/^https?:\/\//i.test(to)) return children
  return (
    <a href={to} title={to} target="_blank" rel="noreferrer noopener" className="link">
      {children}
    </a>
  )
}

const components: Components = {
  a: ({ href, children }) => <WebLink to={href}>{children}</WebLink>,
  img: ({ src, alt }) => <WebLink to={src}>{t('common.image', { name: reveal(alt || src || '') })}</WebLink>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
}

/** An agent's Markdown. HTML stays text, and no image is ever fetched. */
export default memo(function MarkdownBody({ text }: { text: string }) {
  return (
    <ReactMarkdown remarkPlugins={[remarkGfm]} rehypePlugins={[() => revealHidden]} components={components}>
      {text}
    </ReactMarkdown>
  )
})
