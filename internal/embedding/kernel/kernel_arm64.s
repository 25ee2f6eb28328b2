//go:build !purego

#include "textflag.h"

// The assembler lacks these. Each is Vd.4S = Vn.4S op Vm.4S, by register numbers.
#define OP(code, n, m, d) WORD $(code | (m)<<16 | (n)<<5 | (d))
#define ADD4(n, m, d) OP(0x4E20D400, n, m, d)
#define SUB4(n, m, d) OP(0x4EA0D400, n, m, d)
#define MUL4(n, m, d) OP(0x6E20DC00, n, m, d)
#define DIV4(n, m, d) OP(0x6E20FC00, n, m, d)
#define MAX4(n, m, d) OP(0x4E20F400, n, m, d)
#define MIN4(n, m, d) OP(0x4EA0F400, n, m, d)

#define START(a, b, c, d) VLD1R.P 4(R3), [a.S4]; VMOV a.B16, b.B16; VMOV a.B16, c.B16; VMOV a.B16, d.B16
#define REWIND MOVD panel+0(FP), R0; MOVD rows+8(FP), R1
#define STORE(a, b, c, d) VST1.P [a.S4, b.S4, c.S4, d.S4], 64(R0)

#define ROW(weights, w, a, b, c, d) \
	VLD1R.P 4(weights), [w.S4] \
	VFMLA V24.S4, w.S4, a.S4; VFMLA V25.S4, w.S4, b.S4; VFMLA V26.S4, w.S4, c.S4; VFMLA V27.S4, w.S4, d.S4

TEXT ·vectorTile(SB), NOSPLIT, $0-40
	MOVD out+0(FP), R0
	MOVD panel+8(FP), R1
	MOVD weights+16(FP), R4
	MOVD bias+24(FP), R3
	MOVD depth+32(FP), R2
	START(V0, V1, V2, V3); START(V4, V5, V6, V7); START(V8, V9, V10, V11)
	START(V12, V13, V14, V15); START(V16, V17, V18, V19); START(V20, V21, V22, V23)
	ADD R2<<2, R4, R5
	ADD R2<<2, R5, R6
	ADD R2<<2, R6, R7
	ADD R2<<2, R7, R8
	ADD R2<<2, R8, R9
	ADD R2<<2, R9, R10 // the next tile's weights, fetched meanwhile

loop:
	PRFM (R10), PLDL1KEEP
	VLD1.P 64(R1), [V24.S4, V25.S4, V26.S4, V27.S4]
	ROW(R4, V28, V0, V1, V2, V3)
	ROW(R5, V29, V4, V5, V6, V7)
	ROW(R6, V30, V8, V9, V10, V11)
	ROW(R7, V31, V12, V13, V14, V15)
	ROW(R8, V28, V16, V17, V18, V19)
	ROW(R9, V29, V20, V21, V22, V23)
	ADD  $24, R10
	SUBS $1, R2
	BNE  loop
	STORE(V0, V1, V2, V3); STORE(V4, V5, V6, V7); STORE(V8, V9, V10, V11)
	STORE(V12, V13, V14, V15); STORE(V16, V17, V18, V19); STORE(V20, V21, V22, V23)
	RET

// The terms of the curve at R2 go to V16 to V23, and low, high and k to V24 to V26.
#define LOAD_CURVE \
	VLD4R.P 16(R2), [V16.S4, V17.S4, V18.S4, V19.S4] \
	VLD4R.P 16(R2), [V20.S4, V21.S4, V22.S4, V23.S4] \
	VLD3R (R2), [V24.S4, V25.S4, V26.S4]

#define TERM(term, from, to) VMOV term.B16, to.B16; VFMLA V1.S4, from.S4, to.S4

// V2 = the curve at V1.
#define CURVE \
	TERM(V17, V16, V2); TERM(V18, V2, V3); TERM(V19, V3, V2); TERM(V20, V2, V3) \
	TERM(V21, V3, V2); TERM(V22, V2, V3); TERM(V23, V3, V2)

TEXT ·vectorGELU(SB), NOSPLIT, $0-24
	MOVD rows+0(FP), R0
	MOVD count+8(FP), R1
	MOVD c+16(FP), R2
	LOAD_CURVE
	LSL  $2, R1

loop:
	VLD1 (R0), [V4.S4]
	MAX4(4, 24, 0); MIN4(0, 25, 0); MUL4(0, 0, 1)
	CURVE
	VMOV   V26.B16, V3.B16
	VFMLA  V0.S4, V2.S4, V3.S4
	MUL4(3, 4, 3)
	VST1.P [V3.S4], 16(R0)
	SUBS   $1, R1
	BNE    loop
	RET

#define EXP(x, top, sum) \
	SUB4(x, top, 1); MAX4(1, 24, 1); MUL4(1, 26, 1) \
	CURVE \
	MUL4(2, 2, 2); MUL4(2, 2, 2); MUL4(2, 2, 2); MUL4(2, 2, 2); MUL4(2, 2, x) \
	ADD4(sum, x, sum)

#define LOAD VLD1 (R0), [V4.S4, V5.S4, V6.S4, V7.S4]
#define NEXT(label) SUBS $1, R1; BNE label

TEXT ·vectorSoftmax(SB), NOSPLIT, $0-24
	MOVD c+16(FP), R2
	LOAD_CURVE
	REWIND
	VLD1 (R0), [V8.S4, V9.S4, V10.S4, V11.S4]

highest:
	LOAD
	MAX4(4, 8, 8); MAX4(5, 9, 9); MAX4(6, 10, 10); MAX4(7, 11, 11)
	ADD $64, R0
	NEXT(highest)
	SUB4(23, 23, 12); SUB4(23, 23, 13); SUB4(23, 23, 14); SUB4(23, 23, 15)
	REWIND

raise:
	LOAD
	EXP(4, 8, 12); EXP(5, 9, 13); EXP(6, 10, 14); EXP(7, 11, 15)
	STORE(V4, V5, V6, V7)
	NEXT(raise)
	DIV4(23, 12, 12); DIV4(23, 13, 13); DIV4(23, 14, 14); DIV4(23, 15, 15) // the last term is 1
	REWIND

share:
	LOAD
	MUL4(4, 12, 4); MUL4(5, 13, 5); MUL4(6, 14, 6); MUL4(7, 15, 7)
	STORE(V4, V5, V6, V7)
	NEXT(share)
	RET
