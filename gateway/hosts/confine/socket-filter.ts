// The filter for bubblewrap's --seccomp. A read-only mount does not stop a program from connecting to a Unix socket, and
// through one it could have Docker or tmux write for it. The format is classic BPF over `seccomp_data` (seccomp(2)).

/** From linux/audit.h and each processor's table of system calls. */
const PROCESSORS: Partial<Record<string, { audit: number; socket: number; socketpair: number }>> = {
  x64: { audit: 0xc000003e, socket: 41, socketpair: 53 },
  arm64: { audit: 0xc00000b7, socket: 198, socketpair: 199 },
}
/** io_uring can open a socket with no call to `socket`. */
const IO_URING_SETUP = 425
/** x32 programs number their calls from here. */
const X32 = 0x40000000
const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16]
const [SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK] = [1, 5, 0xf]
const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06]
const [CALL, PROCESSOR, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24]
const [ALLOW, EPERM] = [0x7fff0000, 0x00050001]

/** An operation, its operand, and how many instructions to skip if it holds and if it does not. */
type Instruction = [number, number, number?, number?]

/** With `ownNetwork`, the sandbox has only a loopback of its own, which a test's server may use. */
export function socketFilter(ownNetwork: boolean): Buffer {
  const processor = PROCESSORS[process.arch]
  if (!processor) throw new Error(`there is no socket filter for ${process.arch}`)
  const refuse: Instruction = [RETURN, EPERM]
  const allowOnly = (values: number[]): Instruction[] => [
    ...values.flatMap((value): Instruction[] => [
      [IF_EQUAL, value, 0, 1],
      [RETURN, ALLOW],
    ]),
    refuse,
  ]
  const onCall = (call: number, body: Instruction[]): Instruction[] => [[IF_EQUAL, call, 0, body.length], ...body]
  const program: Instruction[] = [
    [LOAD, PROCESSOR],
    [IF_EQUAL, processor.audit, 1, 0],
    refuse,
    [LOAD, CALL],
    [IF_AT_LEAST, X32, 0, 1],
    refuse,
    ...onCall(IO_URING_SETUP, [refuse]),
    ...onCall(processor.socket, [
      [LOAD, FIRST_ARGUMENT],
      ...allowOnly(ownNetwork ? [AF_INET, AF_INET6, AF_NETLINK] : []),
    ]),
    // Programs talk to their children over a pair. A datagram pair could also send to any other socket.
    ...onCall(processor.socketpair, [
      [LOAD, SECOND_ARGUMENT],
      [AND, SOCK_TYPE_MASK],
      ...allowOnly([SOCK_STREAM, SOCK_SEQPACKET]),
    ]),
    [RETURN, ALLOW],
  ]
  const bytes = Buffer.alloc(program.length * 8)
  for (const [at, [operation, operand, ifSo = 0, ifNot = 0]] of program.entries()) {
    bytes.writeUInt16LE(operation, at * 8)
    bytes.set([ifSo, ifNot], at * 8 + 2)
    bytes.writeUInt32LE(operand, at * 8 + 4)
  }
  return bytes
}
