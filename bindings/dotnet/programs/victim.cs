// Works until it is killed, as tests/languages/crashes.rs describes: victim.cs URL KEY

using Sluicegate;

using var store = new Store(args[0]);
using var total = new Limiter("total", "1000000000000/year fixed_window; 1000000000000/year", store);
using var logs = new Limiter("logs", "100/50ms", store);
using var slots = new InFlightLimiter("slots", 10_000, store, lease: TimeSpan.FromMilliseconds(500));
using Stream output = Console.OpenStandardOutput();

for (int turn = 1; Limiter.ConsumeAll([new(total, "all"), new(total, args[1])]).Allowed; turn++)
{
    logs.Consume(turn % 50);
    using Lease lease = slots.Acquire("all");
    if (turn % 10 == 0)
    {
        output.Write("."u8);
    }
}
