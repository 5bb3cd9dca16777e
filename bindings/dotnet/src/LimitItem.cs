namespace Sluicegate;

/// <summary>One part of a call over several records, such as <see cref="Limiter.ConsumeAll"/>.</summary>
/// <param name="Limiter">The limiter.</param>
/// <param name="Key">The key.</param>
/// <param name="Cost">What to take from it.</param>
public readonly record struct LimitItem(Limiter Limiter, Key Key, long Cost = 1)
{
    /// <summary>An item for an object initializer to fill in. Its cost is 1 unless that sets another.</summary>
    public LimitItem()
        : this(null!, default, 1)
    {
    }
}
