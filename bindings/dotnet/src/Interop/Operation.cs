namespace Sluicegate.Interop;

/// <summary>The <c>SLUICEGATE_CALL_</c> constants.</summary>
internal enum Operation : uint
{
    Consume = 1,
    Peek,
    Reserve,
    Charge,
    ConsumeAll,
    Refund,
    Block,
    Reset,
    Usage,
    Inspect,
    Ping,
    NextKey,
    Step,
    Cancel,
    AcquirerStep = 16,
    Renew,
    Release,
    Admit,
    Settle,
}
