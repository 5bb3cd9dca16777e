using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;

namespace Sluicegate.Interop;

/// <summary>Calls over several items, which go to the library in one unmanaged block with their keys behind them.</summary>
internal static unsafe class NativeItems
{
    /// <summary>The first item speaks for all: the library refuses items of different stores before it does anything.</summary>
    public static bool AreRemote(ReadOnlySpan<LimitItem> items) => items is [{ Limiter.Store.IsRemote: true }, ..];

    public static Decision Consume(ReadOnlySpan<LimitItem> items)
    {
        NativeItem* block = Copy(items);
        try
        {
            var decision = new NativeDecision();
            Status.Check(Native.ItemsConsume(block, (nuint)items.Length, ref decision, out nint error), error);
            return new Decision(items[(int)decision.Index].Limiter, decision);
        }
        finally
        {
            Free(block, items);
        }
    }

    [SuppressMessage("Reliability", "CA2000", Justification = "The attempt owns the permit.")]
    public static Attempt Attempt(ReadOnlySpan<LimitItem> items)
    {
        NativeItem* block = Copy(items);
        try
        {
            var decision = new NativeDecision();
            Status.Check(Native.ItemsAttempt(block, (nuint)items.Length, ref decision, out nint permit, out nint error), error);
            return new Attempt(new Decision(items[(int)decision.Index].Limiter, decision), permit == 0 ? null : new PermitHandle(permit));
        }
        finally
        {
            Free(block, items);
        }
    }

    public static Task<Reply> Start(Operation operation, ReadOnlySpan<LimitItem> items)
    {
        NativeItem* block = Copy(items);
        try
        {
            return AsyncCall.Start(new NativeCall { Operation = (uint)operation, Items = block, Count = (nuint)items.Length });
        }
        finally
        {
            Free(block, items);
        }
    }

    public static WaiterHandle NewWaiter(ReadOnlySpan<LimitItem> items, long timeout, int priority)
    {
        NativeItem* block = Copy(items);
        try
        {
            Status.Check(
                Native.WaiterNewWithPriority(block, (nuint)items.Length, timeout, priority, out WaiterHandle waiter, out nint error), error);
            return waiter;
        }
        finally
        {
            Free(block, items);
        }
    }

    private static NativeItem* Copy(ReadOnlySpan<LimitItem> items)
    {
        long room = 0;
        foreach (ref readonly LimitItem item in items)
        {
            room += item.Key.Room;
        }

        var block = (NativeItem*)NativeMemory.Alloc((nuint)(((long)items.Length * sizeof(NativeItem)) + room));
        try
        {
            byte* key = (byte*)(block + items.Length);
            for (int i = 0; i < items.Length; i++)
            {
                Limiter limiter = items[i].Limiter ?? throw ConfigException.Null("an item's limiter");
                if (!items[i].Key.TryWrite(new Span<byte>(key, (int)Math.Min(room, int.MaxValue)), out int length))
                {
                    throw new InvalidOperationException("another thread changed the items during the call");
                }

                block[i] = new NativeItem { Limiter = limiter.Handle.DangerousGetHandle(), Key = (nint)key, KeyLength = (nuint)length, Cost = items[i].Cost };
                key += length;
                room -= length;
            }

            return block;
        }
        catch
        {
            NativeMemory.Free(block);
            throw;
        }
    }

    private static void Free(NativeItem* block, ReadOnlySpan<LimitItem> items)
    {
        NativeMemory.Free(block);

        // The block held bare handles, which a finalizer must not close during the call.
        foreach (ref readonly LimitItem item in items)
        {
            GC.KeepAlive(item.Limiter);
        }
    }
}
