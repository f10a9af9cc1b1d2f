import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { Download, RotateCw, ShieldCheck } from 'lucide-react'
import { useChange } from '@/api/cache'
import { answer, api } from '@/api/client'
import { download } from '@/api/desktop'
import { localize } from '@/i18n/server'
import { formatNumber } from '@/lib/format'
import { useNow } from '@/lib/hooks'
import { Button } from '@/ui/Button'
import { Notice } from '@/ui/Notice'
import { Row, Section } from '@/ui/Page'
import { ErrorNotice, Loaded } from '@/ui/States'
import { Code, Sentence } from '@/ui/Text'
import { Findings } from './Readiness'

export function Record() {
  const verify = useChange(() => answer(api.GET('/v1/audit/verify')))
  const verdict = verify.data
  const today = new Date(useNow(60_000)).toISOString().slice(0, 10)
  return (
    <Section title={t('record.title')} hint={t('record.hint')}>
      <div className="card divide-y">
        <Row title={t('record.verify')} hint={t('record.verifyHint')}>
          <Button icon={ShieldCheck} busy={verify.isPending} onClick={() => verify.mutate()}>
            {t('harness.verify')}
          </Button>
        </Row>
        <Row title={t('record.export')} hint={t('record.exportHint')}>
          <SaveButton label={t('record.saveExport')} path="/v1/audit/export" name={`kaiwu-audit-${today}.jsonl`} />
        </Row>
        <Row title={t('record.backup')} hint={t('record.backupHint')}>
          <SaveButton label={t('record.saveBackup')} path="/v1/backup" name={`kaiwu-backup-${today}.zip`} />
        </Row>
      </div>
      {verify.error && <ErrorNotice error={verify.error} />}
      {verdict && (
        <Notice
          tone={verdict.ok ? 'good' : 'bad'}
          title={
            verdict.ok
              ? t('record.intact', { entries: formatNumber(verdict.entries), files: formatNumber(verdict.files) })
              : t('record.tampered')
          }
        >
          {verdict.fault && <Sentence>{localize(verdict.fault.message)}</Sentence>}
          <p className="text-muted">
            {t('record.key')} <Code>{verdict.public_key}</Code>
          </p>
        </Notice>
      )}
    </Section>
  )
}

function SaveButton({ label, ...file }: { label: string; path: string; name: string }) {
  const save = useChange(() => download(file), { toast: true })
  return (
    <Button icon={Download} busy={save.isPending} onClick={() => save.mutate()}>
      {label}
    </Button>
  )
}

export function Doctor() {
  const diagnosis = useQuery({
    queryKey: ['doctor'],
    queryFn: () => answer(api.GET('/v1/doctor')),
    gcTime: 0,
    meta: { keep: true },
  })
  const again = (
    <Button icon={RotateCw} busy={diagnosis.isFetching} onClick={() => void diagnosis.refetch()}>
      {t('doctor.again')}
    </Button>
  )
  return (
    <Section title={t('doctor.title')} hint={t('doctor.hint')} actions={again}>
      <Loaded query={diagnosis}>
        {({ ok, items }) => (
          <>
            <Notice tone={ok ? 'good' : 'bad'} title={t(ok ? 'doctor.well' : 'doctor.unwell')} />
            <Findings findings={items} />
          </>
        )}
      </Loaded>
    </Section>
  )
}
