// Runs the tests whose names contain the first argument, or all of them.
//
// A test is a public method of a class named ...Tests. It runs once for each value of its parameters: a Store is a
// fresh one of each kind on a manual clock, a `string url` is an unopened one of each local kind, and an Api is sync
// and then async.

using System.Globalization;
using System.Reflection;
using Sluicegate;
using Sluicegate.Tests;

if (args is [LoadingTests.ProbeFlag])
{
    return LoadingTests.Probe();
}

if (args is [ExitTests.ChildFlag, string ending, string childUrl])
{
    return await ExitTests.Child(ending, childUrl);
}

if (args is [PanicTests.ChildFlag, string panicUrl])
{
    return await PanicTests.Child(panicUrl);
}

if (args is [MemoryTests.ChildFlag, string workUrl, string calls])
{
    return await MemoryTests.Child(workUrl, int.Parse(calls, CultureInfo.InvariantCulture));
}

if (args is [ReloadTests.ChildFlag, string reloads])
{
    await ReloadTests.Child(int.Parse(reloads, CultureInfo.InvariantCulture));
    return 0;
}

if (args is [LeaseLifetimeTests.HolderFlag, string holderUrl])
{
    return LeaseLifetimeTests.Hold(holderUrl);
}

if (args is [HttpCases.Flag or HttpCases.BuiltInFlag])
{
    await HttpCases.Serve(isBuiltIn: args[0] == HttpCases.BuiltInFlag);
    return 0;
}

if (args is [MetricsTests.ChildFlag])
{
    MetricsTests.Child();
    return 0;
}

if (args is [DecisionCountTests.ChildFlag])
{
    await DecisionCountTests.Child();
    return 0;
}

if (args is [SetUpTests.NoServicesFlag])
{
    await SetUpTests.WithoutServices();
    return 0;
}

var tests =
    from type in Assembly.GetExecutingAssembly().GetTypes()
    where type.Name.EndsWith("Tests", StringComparison.Ordinal)
    orderby type.Name
    from method in type.GetMethods(BindingFlags.Public | BindingFlags.Static)
    let types = method.GetParameters().Select(parameter => parameter.ParameterType).ToArray()
    from kind in types.Contains(typeof(Store)) ? Stores.Kinds : types.Contains(typeof(string)) ? Stores.LocalKinds : [null]
    from api in types.Contains(typeof(Api)) ? Api.Both : [null]
    let name = string.Join(' ', new[] { $"{type.Name}.{method.Name}", kind, api?.ToString() }.OfType<string>())
    where name.Contains(args.FirstOrDefault(""), StringComparison.Ordinal)
    select (name, method, types, kind, api);

// Not even a faulty test may reach the user's default store.
Environment.SetEnvironmentVariable("SLUICEGATE_STORE", "memory://");
var (passed, failed) = (0, 0);
foreach (var (name, method, types, kind, api) in tests)
{
    Task test = Task.Run(async () =>
    {
        string? url = types.Contains(typeof(string)) ? Stores.Url(kind!) : null;
        using Store? store = types.Contains(typeof(Store)) ? Stores.OpenOnManualClock(kind!) : null;
        object?[] arguments =
            [.. types.Select(type => type == typeof(Api) ? api : type == typeof(Store) ? store : (object?)url)];
        await (method.Invoke(null, BindingFlags.DoNotWrapExceptions, null, arguments, null) as Task ?? Task.CompletedTask);
    }).WaitAsync(TimeSpan.FromMinutes(5));
    await test.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
    Console.WriteLine(test.IsCompletedSuccessfully ? $"ok   {name}" : $"FAIL {name}\n{test.Exception?.InnerException}");
    _ = test.IsCompletedSuccessfully ? passed++ : failed++;
}

Stores.StopServer();
Files.DeleteTemporary();
Console.WriteLine($"{passed} passed, {failed} failed");
return passed > 0 && failed == 0 ? 0 : 1;
