import type { JSX } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import type { Change, Propose } from './changes.ts'
import { refresh } from './live.ts'
import { Modal } from './modal.tsx'
import { InOrder } from './text.tsx'

const TOAST_MS = 6000

/** Enter in a field presses the form's first button, which is Cancel. */
const keepOpen = (event: KeyboardEvent): unknown => event.key === 'Enter' && event.preventDefault()

/** Confirms a change, sends it and says how it went. The element holds the dialog and that message. */
export function useProposals(): [Propose, JSX.Element] {
  const [asking, setAsking] = useState<Change>()
  const reason = useRef<HTMLInputElement>(null)
  const [told, setTold] = useState<{ text: string; failed?: boolean }>()
  useEffect(() => {
    const timer = told && setTimeout(() => setTold(undefined), told.failed ? TOAST_MS * 3 : TOAST_MS)
    return () => clearTimeout(timer)
  }, [told])

  const send = async (change: Change): Promise<void> => {
    try {
      await change.send(reason.current?.value)
      setTold({ text: change.done })
    } catch (error) {
      setTold({ text: `That failed. ${(error as Error).message}`, failed: true })
    }
    refresh()
  }
  const settle = (value: string): void => {
    if (asking && value === 'yes') void send(asking)
    setAsking(undefined)
  }

  const element = (
    <>
      {asking?.confirm && (
        <Modal kind="confirm" label={asking.confirm.title} onClose={settle}>
          <h2>
            <InOrder text={asking.confirm.title} />
          </h2>
          <p>{asking.confirm.text}</p>
          <div class="buttons">
            <button type="submit" class="button">
              Cancel
            </button>
            <button type="submit" value="yes" class={`button primary ${asking.confirm.danger ? 'danger' : ''}`}>
              {asking.confirm.button}
            </button>
          </div>
          {asking.confirm.danger && (
            <input
              ref={reason}
              aria-label="Reason"
              placeholder="Reason, for the log (optional)"
              maxLength={1000}
              onKeyDown={keepOpen}
            />
          )}
        </Modal>
      )}
      <div class="toast" role="status">
        {told && (
          <p class={told.failed ? 'failed' : undefined}>
            <InOrder text={told.text} />
          </p>
        )}
      </div>
    </>
  )
  return [(change) => (change.confirm ? setAsking(change) : void send(change)), element]
}
