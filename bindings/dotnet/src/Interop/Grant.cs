namespace Sluicegate.Interop;

/// <summary>A grant whose lease has an owner, so that one that nobody takes up is released when it is collected.</summary>
internal readonly struct Grant(NativeGrant fields)
{
    public NativeGrant Fields { get; } = fields;

    /// <summary>Null unless a slot was taken.</summary>
    public LeaseHandle? Handle { get; } = fields.Lease == 0 ? null : new LeaseHandle(fields.Lease);
}
