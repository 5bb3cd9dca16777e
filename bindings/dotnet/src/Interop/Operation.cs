namespace Sluicegate.Interop;

/// <summary>What a <see cref="Call"/> does.</summary>
internal enum Operation
{
    Consume,
    Peek,
    Reserve,
    Charge,
    Refund,
    RefundAt,
    Block,
    Reset,
}
