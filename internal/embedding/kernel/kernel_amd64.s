//go:build !purego

#include "textflag.h"

#define START(at, a, b) VBROADCASTSS at(CX), a; VMOVAPS a, b
#define ROW(weight, w, a, b) VBROADCASTSS weight, w; VFMADD231PS Y12, w, a; VFMADD231PS Y13, w, b
#define REWIND MOVQ panel+0(FP), AX; MOVQ rows+8(FP), BX
#define STORE(at, a, b) VMOVUPS a, at(AX); VMOVUPS b, (at+32)(AX)

// One row of the panel, times a column of six weights.
#define STEP(x, k) \
	VMOVUPS x(BX), Y12; VMOVUPS (x+32)(BX), Y13 \
	ROW(k(SI), Y14, Y0, Y1); ROW(k(SI)(DX*1), Y15, Y2, Y3); ROW(k(SI)(DX*2), Y14, Y4, Y5) \
	ROW(k(DI), Y15, Y6, Y7); ROW(k(DI)(DX*1), Y14, Y8, Y9); ROW(k(DI)(DX*2), Y15, Y10, Y11)

TEXT ·vectorTile(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), AX
	MOVQ panel+8(FP), BX
	MOVQ weights+16(FP), SI
	MOVQ bias+24(FP), CX
	MOVQ depth+32(FP), R8
	START(0, Y0, Y1); START(4, Y2, Y3); START(8, Y4, Y5)
	START(12, Y6, Y7); START(16, Y8, Y9); START(20, Y10, Y11)
	MOVQ R8, DX
	SHLQ $2, DX          // bytes in a row of weights
	LEAQ (DX)(DX*2), R9
	LEAQ (SI)(R9*1), DI  // the fourth row
	LEAQ (SI)(R9*2), R9  // the next tile's weights, fetched meanwhile
	PCALIGN $32

loop:
	PREFETCHT0 (R9)
	STEP(0, 0)
	STEP(64, 4)
	ADDQ $128, BX
	ADDQ $8, SI
	ADDQ $8, DI
	ADDQ $48, R9
	SUBQ $2, R8
	JNZ  loop
	STORE(0, Y0, Y1); STORE(64, Y2, Y3); STORE(128, Y4, Y5)
	STORE(192, Y6, Y7); STORE(256, Y8, Y9); STORE(320, Y10, Y11)
	VZEROUPPER
	RET

// The terms of the curve at CX go to Y8 to Y15, low to Y7, and k to Y6.
#define LOAD_CURVE \
	VBROADCASTSS 0(CX), Y8; VBROADCASTSS 4(CX), Y9; VBROADCASTSS 8(CX), Y10; VBROADCASTSS 12(CX), Y11 \
	VBROADCASTSS 16(CX), Y12; VBROADCASTSS 20(CX), Y13; VBROADCASTSS 24(CX), Y14; VBROADCASTSS 28(CX), Y15 \
	VBROADCASTSS 32(CX), Y7; VBROADCASTSS 40(CX), Y6

#define CURVE(x, y) \
	VMOVAPS Y8, y; VFMADD213PS Y9, x, y; VFMADD213PS Y10, x, y; VFMADD213PS Y11, x, y \
	VFMADD213PS Y12, x, y; VFMADD213PS Y13, x, y; VFMADD213PS Y14, x, y; VFMADD213PS Y15, x, y

#define GELU(at) \
	VMAXPS at(AX), Y7, Y0; VMINPS Y5, Y0, Y0; VMULPS Y0, Y0, Y1 \
	CURVE(Y1, Y2) \
	VFMADD213PS Y6, Y0, Y2; VMULPS at(AX), Y2, Y2; VMOVUPS Y2, at(AX)

TEXT ·vectorGELU(SB), NOSPLIT, $0-24
	MOVQ rows+0(FP), AX
	MOVQ count+8(FP), BX
	MOVQ c+16(FP), CX
	LOAD_CURVE
	VBROADCASTSS 36(CX), Y5

loop:
	GELU(0)
	GELU(32)
	ADDQ $64, AX
	DECQ BX
	JNZ  loop
	VZEROUPPER
	RET

#define EXP(at, top, sum) \
	VMOVUPS at(AX), Y0; VSUBPS top, Y0, Y0; VMAXPS Y7, Y0, Y0; VMULPS Y6, Y0, Y0 \
	CURVE(Y0, Y1) \
	VMULPS Y1, Y1, Y1; VMULPS Y1, Y1, Y1; VMULPS Y1, Y1, Y1; VMULPS Y1, Y1, Y1; VMULPS Y1, Y1, Y1 \
	VMOVUPS Y1, at(AX); VADDPS Y1, sum, sum

#define NEXT(label) ADDQ $64, AX; DECQ BX; JNZ label

TEXT ·vectorSoftmax(SB), NOSPLIT, $0-24
	MOVQ c+16(FP), CX
	LOAD_CURVE
	REWIND
	VMOVUPS (AX), Y2
	VMOVUPS 32(AX), Y3

highest:
	VMAXPS (AX), Y2, Y2
	VMAXPS 32(AX), Y3, Y3
	NEXT(highest)
	VXORPS Y4, Y4, Y4
	VXORPS Y5, Y5, Y5
	REWIND

raise:
	EXP(0, Y2, Y4)
	EXP(32, Y3, Y5)
	NEXT(raise)
	VDIVPS Y4, Y15, Y4 // the last term is 1
	VDIVPS Y5, Y15, Y5
	REWIND

share:
	VMULPS (AX), Y4, Y0
	VMULPS 32(AX), Y5, Y1
	STORE(0, Y0, Y1)
	NEXT(share)
	VZEROUPPER
	RET
