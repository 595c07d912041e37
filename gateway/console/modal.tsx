import type { ComponentChildren, JSX } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'

interface Props {
  kind: 'confirm' | 'drawer'
  label: string
  /** With the value of the button that closed it, which is empty for Escape. */
  onClose(value: string): void
  children: ComponentChildren
}

/** The browser's own dialog, which holds the focus, closes on Escape and then gives the focus back. */
export function Modal({ kind, label, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null)
  useLayoutEffect(() => {
    dialog.current?.setAttribute('closedby', 'any')
    dialog.current?.showModal()
  }, [])
  return (
    <dialog ref={dialog} class={kind} aria-label={label} onClose={(event) => onClose(event.currentTarget.returnValue)}>
      <form method="dialog">{children}</form>
    </dialog>
  )
}
