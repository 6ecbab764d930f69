package tabular
import ("testing";"math/rand/v2";"github.com/blr/blr")
func BenchmarkZZCorr(b *testing.B){
 type row struct{Y,X float64; User int}
 rng:=rand.New(rand.NewPCG(1,1)); a,o:=make([]float64,20000),make([]float64,20000)
 for i:=range a{a[i],o[i]=rng.NormFloat64(),rng.NormFloat64()}
 rows:=make([]row,200000)
 for i:=range rows{u,x:=rng.IntN(20000),rng.NormFloat64(); rows[i]=row{rng.NormFloat64()+3+a[u]+(0.5+0.3*a[u]+0.4*o[u])*x,x,u}}
 for b.Loop(){ if _,err:=Fit(rows,"Y",Fixed("X"),Correlated("User","X"),With(blr.MaxEvidence()));err!=nil{b.Fatal(err)}}
}
