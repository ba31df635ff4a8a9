# What the guest's user runs. Each case leaves NAME.out, NAME.err, NAME.status, and its result NAME.
MATRIX='-cp /app MatrixMultiplication'
COLLECT='prof -collect hotspots -knob sampling-interval=1'

record() {
    name=$1
    shift
    "$@" >"$name.out" 2>"$name.err"
    echo $? >"$name.status"
}

record doctor prof -doctor
record launch $COLLECT -r launch -- java $MATRIX 350 350 350 350
record agentpath java \
    -agentpath:/opt/prof/lib/libprofagent.so=result-dir=agentpath,sampling-interval=1 \
    $MATRIX 350 350 350 350
record native $COLLECT -r native -- /app/spin 0.5
record static $COLLECT -r static -- /app/spin-static 0.5

java $MATRIX 1500 1500 1500 1500 >jvm.out 2>jvm.err &
jvm=$!
until [ -s jvm.out ]; do sleep 0.1; done
record attach $COLLECT -r attach -target-process MatrixMultiplication -duration 10
record jvm-lived kill $jvm
wait $jvm

/app/spin 0 forever >spin.out &
spin=$!
until [ -s spin.out ]; do sleep 0.1; done
record attach-native $COLLECT -r attach-native -target-pid $spin -duration 1
record spin-lived kill $spin
wait
