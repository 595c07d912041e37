import type { JSX } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Change, Propose } from './changes.ts'
import { refresh } from './live.ts'
import { Modal } from './modal.tsx'

const TOAST_MS = 6000

/** Confirms a change, sends it and says how it went. The element holds the dialog and that message. */
export function useProposals(): [Propose, JSX.Element] {
  const [asking, setAsking] = useState<Change>()
  const [told, setTold] = useState<{ text: string; failed?: boolean }>()
  useEffect(() => {
    const timer = told && setTimeout(() => setTold(undefined), told.failed ? TOAST_MS * 3 : TOAST_MS)
    return () => clearTimeout(timer)
  }, [told])

  const send = async (change: Change): Promise<void> => {
    try {
      await change.send()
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
          <h2>{asking.confirm.title}</h2>
          <p>{asking.confirm.text}</p>
          <div class="buttons">
            <button type="submit" class="button">
              Cancel
            </button>
            <button type="submit" value="yes" class={`button primary ${asking.confirm.danger ? 'danger' : ''}`}>
              {asking.confirm.button}
            </button>
          </div>
        </Modal>
      )}
      <div class="toast" role="status">
        {told && <p class={told.failed ? 'failed' : undefined}>{told.text}</p>}
      </div>
    </>
  )
  return [(change) => (change.confirm ? setAsking(change) : void send(change)), element]
}
